package io.rdmaasync.internal.rpc;

import static java.lang.constant.ConstantDescs.MTD_void;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeElement;
import java.lang.classfile.instruction.InvokeDynamicInstruction;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.classfile.instruction.NewObjectInstruction;
import java.lang.classfile.instruction.NewReferenceArrayInstruction;
import java.lang.constant.ClassDesc;
import java.util.Set;

/**
 * Loads a copy of the library in which each step of this package first calls {@code step()} of a
 * given class, which may throw. A step is an allocation, or a call of the layers below.
 */
final class ThrowingLoader extends ClassLoader {
  private static final String PACKAGE = ThrowingLoader.class.getPackageName();
  private static final Set<String> CALLS_BELOW =
      Set.of(
          "ChannelHandle.send",
          "ChannelHandle.poll",
          "QueuePair.read",
          "QueuePair.write",
          "Finisher.add");

  private final Class<?> stepper;

  ThrowingLoader(Class<?> stepper) {
    super(stepper.getClassLoader());
    this.stepper = stepper;
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith("io.rdmaasync.")) {
      return super.loadClass(name, resolve);
    }
    synchronized (getClassLoadingLock(name)) {
      Class<?> known = findLoadedClass(name);
      return known != null ? known : define(name);
    }
  }

  private Class<?> define(String name) throws ClassNotFoundException {
    try (InputStream in = getResourceAsStream(name.replace('.', '/') + ".class")) {
      if (in == null) {
        throw new ClassNotFoundException(name);
      }
      byte[] bytes = in.readAllBytes();
      if (name.startsWith(PACKAGE) && !name.startsWith(stepper.getName())) {
        bytes = withSteps(bytes);
      }
      return defineClass(name, bytes, 0, bytes.length);
    } catch (IOException e) {
      throw new ClassNotFoundException(name, e);
    }
  }

  private byte[] withSteps(byte[] bytes) {
    return ClassFile.of()
        .transformClass(
            ClassFile.of().parse(bytes),
            ClassTransform.transformingMethodBodies(
                method -> !method.methodName().equalsString("<clinit>"),
                (code, element) -> {
                  if (isStep(element)) {
                    code.invokestatic(ClassDesc.of(stepper.getName()), "step", MTD_void);
                  }
                  code.with(element);
                }));
  }

  private static boolean isStep(CodeElement element) {
    return switch (element) {
      case NewObjectInstruction _, NewReferenceArrayInstruction _, InvokeDynamicInstruction _ ->
          true;
      case InvokeInstruction call ->
          CALLS_BELOW.contains(call.owner().asSymbol().displayName() + "." + call.name());
      default -> false;
    };
  }
}
