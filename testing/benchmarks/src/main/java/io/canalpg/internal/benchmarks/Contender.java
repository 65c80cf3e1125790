package io.canalpg.internal.benchmarks;

import java.io.IOException;
import java.time.Duration;

/** One way to drain a backlog. */
interface Contender {
    String name();

    /** Reads the whole backlog from {@code slot}, and returns the time from its first row to its last. */
    Duration drain(Backlog backlog, String slot) throws IOException, InterruptedException;
}
