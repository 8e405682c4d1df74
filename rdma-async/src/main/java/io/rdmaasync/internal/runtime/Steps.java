package io.rdmaasync.internal.runtime;

/**
 * The progress of a job that must not do any step twice, such as freeing several native objects. If
 * a step runs out of heap, the job is called again and resumes there. One thread uses it at a time.
 */
public final class Steps {
  private int done;

  /** Runs the steps from the first that has not yet been completed. */
  public void run(Runnable... steps) {
    for (; done < steps.length; done++) {
      steps[done].run();
    }
  }
}
