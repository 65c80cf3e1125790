package io.canalpg.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.canalpg.client.CanalClient;
import java.io.PrintStream;

/** The smallest useful consumer. Arguments: the server's address and the destination. */
public final class PrintChanges {
    private PrintChanges() {}

    public static void main(String[] arguments) {
        String server = arguments.length > 0 ? arguments[0] : "127.0.0.1:11111";
        String destination = arguments.length > 1 ? arguments[1] : "example";
        PrintStream out = new PrintStream(System.out, true, UTF_8);

        try (CanalClient client = CanalClient.builder(server, destination).connect()) {
            client.subscribe();
            // A batch is acknowledged when the handler returns. If this process dies first, the batch comes again.
            client.consume(1000, batch -> batch.changes().forEach(out::println));
        }
    }
}
