package io.rdmaasync.conformance;

import io.rdmaasync.QueuePairOptions;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.Tag;

/** Random programs must leave the same memory and results on every fabric as in a plain model. */
@Tag("conformance")
class ModelTest {
  @Property(tries = 40, seed = "20261225", shrinking = ShrinkingMode.BOUNDED)
  void fabricsAgreeWithTheModel(
      @ForAll("programs") List<Model.Step> program, @ForAll("depths") int sendDepth) {
    check(program, sendDepth);
  }

  static void check(List<Model.Step> program, int sendDepth) {
    for (String name : Fabric.names()) {
      try (var fabric = Fabric.named(name);
          var pair = fabric.connect(QueuePairOptions.defaults().withSendDepth(sendDepth));
          var model = new Model(fabric, pair, program.size())) {
        program.forEach(model::run);
        model.settle();
      }
    }
  }

  @Provide
  Arbitrary<Integer> depths() {
    return Arbitraries.of(1, 3, 64);
  }

  @Provide
  Arbitrary<List<Model.Step>> programs() {
    var offsets = Arbitraries.integers().between(0, Model.BYTES - Model.LONGEST);
    var lengths =
        Arbitraries.oneOf(
            Arbitraries.integers().between(0, 100),
            Arbitraries.integers().between(0, Model.LONGEST));
    return Combinators.combine(
            Arbitraries.of(Model.Action.class),
            Arbitraries.of(0, 1),
            offsets,
            offsets,
            lengths,
            Arbitraries.longs())
        .as(Model.Step::new)
        .list()
        .ofMinSize(1)
        .ofMaxSize(100);
  }
}
