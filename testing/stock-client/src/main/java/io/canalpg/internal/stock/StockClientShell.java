package io.canalpg.internal.stock;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.alibaba.otter.canal.client.CanalConnector;
import com.alibaba.otter.canal.client.CanalConnectors;
import com.alibaba.otter.canal.protocol.CanalEntry;
import com.alibaba.otter.canal.protocol.Message;
import com.alibaba.otter.canal.protocol.exception.CanalClientException;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Reads a command from each line of standard input, and ends each answer with a line that is one full stop.
 *
 * <pre>
 * connect PORT DESTINATION [USER PASSWORD]     subscribe [FILTER]     unsubscribe     disconnect
 * cluster ZKSERVERS DESTINATION [USER PASSWORD]
 * get SIZE MILLIS    the batch id, then a line for each entry or row
 * ack ID             rollback [ID]
 * drain ROWS         parses and acknowledges that many rows; the nanoseconds from the first batch to the last
 * </pre>
 */
public final class StockClientShell {
    private static final int DRAIN_BATCH_SIZE = 1024;

    private final PrintWriter out = new PrintWriter(new FileOutputStream(FileDescriptor.out), false, UTF_8);
    private @Nullable CanalConnector connector;

    private StockClientShell() {}

    public static void main(String[] arguments) throws IOException {

        StockClientShell shell = new StockClientShell();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            try {
                shell.run((line + "     ").split(" ", -1));
            } catch (CanalClientException e) {
                shell.out.println(("error " + e.getMessage() + " " + e.getCause()).replace('\n', ' '));
            }
            shell.out.println(".");
            shell.out.flush();
        }
        System.exit(0);
    }

    private void run(String[] words) throws IOException {
        if (words[0].equals("connect")) {
            InetSocketAddress server =
                    new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(words[1]));
            connector = CanalConnectors.newSingleConnector(server, words[2], words[3], words[4]);
        }
        if (words[0].equals("cluster")) {
            connector = CanalConnectors.newClusterConnector(words[1], words[2], words[3], words[4]);
        }
        CanalConnector client = requireNonNull(connector, "connect first");
        switch (words[0]) {
            case "connect", "cluster" -> client.connect();
            case "subscribe" -> client.subscribe(words[1]);
            case "unsubscribe" -> client.unsubscribe();
            case "disconnect" -> client.disconnect();
            case "get" ->
                print(client.getWithoutAck(Integer.parseInt(words[1]), Long.valueOf(words[2]), TimeUnit.MILLISECONDS));
            case "ack" -> client.ack(Long.parseLong(words[1]));
            case "rollback" -> client.rollback(words[1].isEmpty() ? 0 : Long.parseLong(words[1]));
            case "drain" -> out.println(drain(client, Long.parseLong(words[1])));
            default -> throw new IllegalArgumentException(words[0]);
        }
    }

    private void print(Message message) throws IOException {
        out.println(message.getId());
        for (CanalEntry.Entry entry : message.getEntries()) {
            if (entry.getEntryType() != CanalEntry.EntryType.ROWDATA) {
                out.println(entry.getEntryType());
                continue;
            }
            CanalEntry.Header header = entry.getHeader();
            CanalEntry.RowChange change = CanalEntry.RowChange.parseFrom(entry.getStoreValue());
            String subject = header.getSourceType() + " " + change.getEventType() + " " + header.getSchemaName() + "."
                    + header.getTableName();
            if (change.getIsDdl()) {
                out.println(subject + " " + change.getSql());
            }
            for (CanalEntry.RowData row : change.getRowDatasList()) {
                out.println(subject + " " + describe(row.getBeforeColumnsList()) + " "
                        + describe(row.getAfterColumnsList()));
            }
        }
    }

    private static List<String> describe(List<CanalEntry.Column> columns) {
        return columns.stream()
                .map(column -> column.getName() + "=" + (column.getIsNull() ? "NULL" : column.getValue()))
                .toList();
    }

    /** The rows of the first batch are done before the clock starts, so the time is scaled up to cover them. */
    private static long drain(CanalConnector client, long wanted) throws IOException {
        long rows = 0;
        long untimedRows = 0;
        long start = 0;
        while (rows < wanted) {
            Message message = client.getWithoutAck(DRAIN_BATCH_SIZE, 100L, TimeUnit.MILLISECONDS);
            for (CanalEntry.Entry entry : message.getEntries()) {
                if (entry.getEntryType() == CanalEntry.EntryType.ROWDATA) {
                    rows += CanalEntry.RowChange.parseFrom(entry.getStoreValue())
                            .getRowDatasCount();
                }
            }
            client.ack(message.getId());
            if (untimedRows == 0) {
                untimedRows = rows;
                start = System.nanoTime();
            }
        }
        if (rows != wanted) {
            throw new IOException(rows + " rows came instead of " + wanted);
        }
        return (long) ((System.nanoTime() - start) * ((double) rows / (rows - untimedRows)));
    }
}
