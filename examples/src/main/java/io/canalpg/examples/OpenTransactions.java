package io.canalpg.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.canalpg.client.CanalClient;
import io.canalpg.client.Change;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A consumer for {@code canal.instance.pg.streaming = immediate}. It prepares each change as it comes, here by
 * formatting it, so that little is left to do at the commit. Arguments: the server's address and the destination.
 */
public final class OpenTransactions {
    private record Prepared(long savepoint, String line) {}

    private final PrintStream out = new PrintStream(System.out, true, UTF_8);
    private final Map<Long, List<Prepared>> open = new HashMap<>();

    private OpenTransactions() {}

    public static void main(String[] arguments) {
        String server = arguments.length > 0 ? arguments[0] : "127.0.0.1:11111";
        String destination = arguments.length > 1 ? arguments[1] : "example";
        OpenTransactions consumer = new OpenTransactions();

        try (CanalClient client =
                CanalClient.builder(server, destination).provisional().connect()) {
            client.subscribe();
            // Acknowledging an open transaction's changes is safe: after a crash, they come again from its start.
            client.consume(1000, batch -> batch.changes().forEach(consumer::take));
        }
    }

    private void take(Change change) {
        long xid = change.transactionId();
        switch (change.operation()) {
            case RESET -> open.clear();
            case ABORT -> {
                if (change.savepointId() == xid) {
                    open.remove(xid);
                } else {
                    workOf(xid).removeIf(work -> work.savepoint() == change.savepointId());
                }
            }
            case COMMIT -> {
                workOf(xid).forEach(work -> out.println(work.line()));
                open.remove(xid);
            }
            default -> {
                if (xid == 0) {
                    out.println(change); // a message outside any transaction
                } else {
                    workOf(xid).add(new Prepared(change.savepointId(), change.toString()));
                }
            }
        }
    }

    private List<Prepared> workOf(long xid) {
        return open.computeIfAbsent(xid, first -> new ArrayList<>());
    }
}
