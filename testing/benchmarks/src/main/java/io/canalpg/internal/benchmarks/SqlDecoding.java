package io.canalpg.internal.benchmarks;

import io.canalpg.internal.fixtures.Run;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;

/** The ceiling: the server decodes the backlog for one query, and sends it in large blocks to be thrown away. */
record SqlDecoding() implements Contender {
    @Override
    public String name() {
        return "SQL decoding, discarded";
    }

    @Override
    public Drained drain(Backlog backlog, String slot) throws IOException, InterruptedException {
        ProcessBuilder psql = backlog.database()
                .tool(
                        Path.of("psql"),
                        "--output=/dev/null",
                        "--command=COPY (SELECT data FROM " + Backlog.peek(slot) + ") TO STDOUT (FORMAT binary)");
        long start = System.nanoTime();
        Run.of(psql, "").succeeded();
        return new Drained(Duration.ofNanos(System.nanoTime() - start), Usage.NONE);
    }
}
