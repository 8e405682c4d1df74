package io.rdmaasync.internal.agent;

import static java.lang.constant.ConstantDescs.CD_Class;
import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_boolean;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.util.Objects.requireNonNull;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.Label;
import java.lang.classfile.MethodModel;
import java.lang.classfile.MethodTransform;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.Collections;
import java.util.Map;
import java.util.Set;

/**
 * Rewrites Netty's channel classes. {@code AbstractChannel} gets the two fields that {@link Detour}
 * names, and a public way to two protected methods. Each hooked method gets one or both of these
 * lines at its start:
 *
 * <pre>{@code
 * if (channel.detour != null && channel.detour.method(arguments)) return;
 * if (channel.carrier != null) return channel.carrier.method(arguments);
 * }</pre>
 *
 * <p>{@code DefaultFileRegion} is only made to show its file to a {@link FileTarget}.
 *
 * <p>Bootstraps would be the wrong place. gRPC makes a channel before it knows the address, and
 * Reactor Netty uses no bootstrap at all. All hooked methods but {@code epollInReady} are public or
 * protected API of Netty.
 */
final class ChannelHooks implements CodeTransform {
  private static final String PACKAGE = "io/netty/channel/";
  private static final ClassDesc CHANNEL = netty("AbstractChannel");
  private static final ClassDesc CARRIER = netty("socket/SocketChannel");
  private static final ClassDesc UNSAFE = netty("Channel$Unsafe");
  private static final ClassDesc PROMISE = netty("ChannelPromise");
  private static final ClassDesc DETOUR = ClassDesc.of(Detour.class.getName());
  private static final ClassDesc FILE = ClassDesc.of("java.nio.channels.FileChannel");
  private static final ClassDesc FILE_TARGET = ClassDesc.of(FileTarget.class.getName());

  /** Each class's hooked methods, by name and number of parameters. */
  private static final Map<String, Set<String>> HOOKED = hooked();

  private static final Set<String> ASK_DETOUR =
      Set.of(
          "register",
          "deregister",
          "connect",
          "beginRead",
          "autoReadCleared",
          "epollInReady",
          "close",
          "closeForcibly");

  private static final Set<String> NOT_FOR_CARRIER =
      Set.of("register", "deregister", "autoReadCleared", "epollInReady", "close", "closeForcibly");

  private final ClassModel owner;
  private final String name;
  private final MethodTypeDesc type;

  private ChannelHooks(ClassModel owner, MethodModel method) {
    this.owner = owner;
    this.name = method.methodName().stringValue();
    this.type = method.methodTypeSymbol();
  }

  private static Map<String, Set<String>> hooked() {
    var duplex =
        Set.of(
            "isActive/0",
            "isInputShutdown/0",
            "isOutputShutdown/0",
            "isShutdown/0",
            "shutdownInput/1",
            "shutdownOutput/1",
            "shutdown/1");
    var connect = Set.of("connect/3");
    var config = Set.of("autoReadCleared/0");
    return Map.ofEntries(
        Map.entry("DefaultFileRegion", Set.of("transferTo/2")),
        Map.entry(
            "AbstractChannel",
            Set.of("parent/0", "localAddress/0", "remoteAddress/0", "toString/0")),
        Map.entry(
            "AbstractChannel$AbstractUnsafe",
            Set.of(
                "register/2",
                "deregister/1",
                "bind/2",
                "localAddress/0",
                "remoteAddress/0",
                "beginRead/0",
                "recvBufAllocHandle/0",
                "write/2",
                "flush/0",
                "outboundBuffer/0",
                "close/1",
                "closeForcibly/0")),
        Map.entry("socket/nio/NioSocketChannel", duplex),
        Map.entry("socket/nio/NioSocketChannel$NioSocketChannelConfig", config),
        Map.entry("nio/AbstractNioChannel$AbstractNioUnsafe", connect),
        Map.entry("epoll/AbstractEpollChannel", Set.of("isActive/0", "doRegister/1")),
        Map.entry("epoll/AbstractEpollStreamChannel", duplex),
        Map.entry("epoll/AbstractEpollStreamChannel$EpollStreamUnsafe", Set.of("epollInReady/0")),
        Map.entry("epoll/EpollChannelConfig", config),
        Map.entry("epoll/AbstractEpollChannel$AbstractEpollUnsafe", connect),
        Map.entry("uring/AbstractIoUringChannel", Set.of("isActive/0")),
        Map.entry("uring/AbstractIoUringStreamChannel", duplex),
        Map.entry("uring/IoUringChannelConfig", config),
        Map.entry("uring/AbstractIoUringChannel$AbstractUringUnsafe", connect));
  }

  private static ClassDesc netty(String name) {
    return ClassDesc.ofInternalName(PACKAGE + name);
  }

  /** Returns whether the class with this internal name gets hooks. */
  static boolean covers(String name) {
    return name.startsWith(PACKAGE) && HOOKED.containsKey(name.substring(PACKAGE.length()));
  }

  /** Returns the bytes of such a class with its hooks. It loads no class of the program's. */
  static byte[] addTo(byte[] bytes, ClassLoader loader) {
    var hierarchy =
        ClassHierarchyResolver.ofResourceParsing(loader)
            .orElse(ClassHierarchyResolver.defaultResolver());
    var files = ClassFile.of(ClassFile.ClassHierarchyResolverOption.of(hierarchy));
    ClassModel model = files.parse(bytes);
    Set<String> methods =
        requireNonNull(HOOKED.get(model.thisClass().asInternalName().substring(PACKAGE.length())));
    ClassTransform hooks =
        (builder, element) -> {
          if (element instanceof MethodModel method && methods.contains(keyOf(method))) {
            builder.transformMethod(
                method, MethodTransform.transformingCode(new ChannelHooks(model, method)));
          } else {
            builder.with(element);
          }
        };
    if (model.thisClass().asSymbol().equals(CHANNEL)) {
      hooks = hooks.andThen(ClassTransform.endHandler(ChannelHooks::addMembers));
    }
    return files.transformClass(model, hooks);
  }

  private static void addMembers(ClassBuilder channel) {
    int flags = ClassFile.ACC_PUBLIC | ClassFile.ACC_VOLATILE | ClassFile.ACC_SYNTHETIC;
    channel.withField(Detour.FIELD, DETOUR, flags).withField(Detour.CARRIER_FIELD, CARRIER, flags);
    addPublicWayTo(channel, "doRegister", MethodTypeDesc.of(CD_void, PROMISE));
    addPublicWayTo(channel, "doDeregister", MethodTypeDesc.of(CD_void));
  }

  private static void addPublicWayTo(ClassBuilder channel, String method, MethodTypeDesc type) {
    channel.withMethodBody(
        Detour.PREFIX + method,
        type,
        ClassFile.ACC_PUBLIC | ClassFile.ACC_SYNTHETIC,
        code -> {
          for (int slot = 0; slot <= type.parameterCount(); slot++) {
            code.aload(slot);
          }
          code.invokevirtual(CHANNEL, method, type).return_();
        });
  }

  private static String keyOf(MethodModel method) {
    return method.methodName().stringValue() + "/" + method.methodTypeSymbol().parameterCount();
  }

  @Override
  public void accept(CodeBuilder code, CodeElement element) {
    if (element instanceof InvokeInstruction call
        && call.owner().asSymbol().equals(FILE)
        && call.name().equalsString("transferTo")) {
      MethodTypeDesc withFile = call.typeSymbol().insertParameterTypes(0, FILE);
      code.invokestatic(FILE_TARGET, "transferTo", withFile, /* isInterface= */ true);
    } else {
      code.with(element);
    }
  }

  @Override
  public void atStart(CodeBuilder code) {
    if (name.equals("transferTo")) {
      return;
    }
    if (name.equals("register")) {
      loadChannel(code);
      code.ldc(CHANNEL)
          .invokestatic(
              ClassDesc.of(Agent.class.getName()),
              "registering",
              MethodTypeDesc.of(CD_void, CD_Object, CD_Class));
    }
    if (name.equals("recvBufAllocHandle")) {
      ifSet(code, Detour.FIELD, DETOUR, () -> callDetour(code, CD_void));
      return;
    }
    if (ASK_DETOUR.contains(name)) {
      ifSet(
          code,
          Detour.FIELD,
          DETOUR,
          () -> callDetour(code, CD_boolean).ifThen(CodeBuilder::return_));
    }
    if (!NOT_FOR_CARRIER.contains(name)) {
      ifSet(code, Detour.CARRIER_FIELD, CARRIER, () -> answerForCarrier(code));
    }
  }

  /** Writes a block that runs if the field is set, and finds the field's value on the stack. */
  private void ifSet(CodeBuilder code, String field, ClassDesc fieldType, Runnable block) {
    int value = code.allocateLocal(TypeKind.REFERENCE);
    Label unset = code.newLabel();
    loadChannel(code);
    code.getfield(CHANNEL, field, fieldType).astore(value).aload(value).ifnull(unset).aload(value);
    block.run();
    code.labelBinding(unset);
  }

  private CodeBuilder callDetour(CodeBuilder code, ClassDesc result) {
    loadArguments(code);
    var objects = Collections.nCopies(type.parameterCount(), CD_Object);
    return code.invokeinterface(DETOUR, name, MethodTypeDesc.of(result, objects));
  }

  private void answerForCarrier(CodeBuilder code) {
    switch (name) {
      // Netty fires channelInactive only if its own close makes the channel inactive.
      case "isActive" ->
          code.pop().aload(0).invokeinterface(CARRIER, "isOpen", MethodTypeDesc.of(CD_boolean));
      // Epoll would report the unconnected socket as hung up, over and over.
      case "doRegister" ->
          code.pop()
              .aload(1)
              .invokeinterface(PROMISE, "setSuccess", MethodTypeDesc.of(PROMISE))
              .pop();
      default -> {
        if (isUnsafe()) {
          code.invokeinterface(CARRIER, "unsafe", MethodTypeDesc.of(UNSAFE));
        }
        loadArguments(code);
        code.invokeinterface(isUnsafe() ? UNSAFE : CARRIER, name, type);
      }
    }
    code.return_(TypeKind.from(type.returnType()));
  }

  private boolean isUnsafe() {
    return owner.thisClass().asInternalName().endsWith("Unsafe");
  }

  private void loadChannel(CodeBuilder code) {
    ClassDesc self = owner.thisClass().asSymbol();
    code.aload(0);
    if (isUnsafe()) {
      String inner = owner.thisClass().asInternalName();
      code.getfield(
          self, "this$0", ClassDesc.ofInternalName(inner.substring(0, inner.indexOf('$'))));
    } else if (name.equals("autoReadCleared")) {
      code.getfield(self, "channel", netty("Channel")).checkcast(CHANNEL);
    }
  }

  /** All parameters of the hooked methods are references. */
  private void loadArguments(CodeBuilder code) {
    for (int i = 0; i < type.parameterCount(); i++) {
      code.aload(code.parameterSlot(i));
    }
  }
}
