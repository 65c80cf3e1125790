package io.canalpg.client;

/** The work of a {@linkplain CanalClient#consume consume loop}. */
@FunctionalInterface
public interface BatchHandler<E extends Exception> {
    /** Returning acknowledges the batch. Throwing rolls it back and ends the loop. */
    void handle(Batch batch) throws E;
}
