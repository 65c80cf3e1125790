package io.canalpg.internal.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import io.canalpg.internal.fixtures.Database;
import io.canalpg.internal.fixtures.Run;
import io.canalpg.internal.fixtures.StockClient;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** A second database, kept by a {@link Replayer} process that a test can kill. */
final class Replica implements AutoCloseable {
    private static final List<String> TABLES = List.of("account", "journal", "scratch");

    private final Database target;
    private final String server;
    private final boolean provisional;
    private final Deque<Process> replayers = new ArrayDeque<>();

    Replica(Database target, String server) throws SQLException, IOException {
        this(target, server, false);
    }

    Replica(Database target, String server, boolean provisional) throws SQLException, IOException {
        this.provisional = provisional;
        this.target = target;
        this.server = server;
        target.execute(Writers.TABLES, "CREATE TABLE replayed AS SELECT '' AS gtid");
        startReplayer();
    }

    /** Kills the oldest, which is the active one. */
    void killAndRestartReplayer() throws IOException {
        replayers.remove().destroyForcibly().onExit().join();
        startReplayer();
    }

    /** Has the consumer fall behind, or go on. */
    void freeze(boolean frozen) throws IOException, InterruptedException {
        for (Process replayer : replayers) {
            Run.of("sh", "-c", "kill -" + (frozen ? "STOP " : "CONT ") + replayer.pid())
                    .succeeded();
        }
    }

    void killAll() {
        while (!replayers.isEmpty()) {
            replayers.remove().destroyForcibly().onExit().join();
        }
    }

    /** Waits until something that the source commits from now on has been replayed. */
    void awaitCatchUp(Database source) throws SQLException {
        String marker = source.value("INSERT INTO journal VALUES (gen_random_uuid()) RETURNING id");
        Product.until(() -> {
            assertThat(replayers.stream().allMatch(Process::isAlive))
                    .as("the replayer found nothing wrong")
                    .isTrue();
            return target.holds("EXISTS (SELECT FROM journal WHERE id = '" + marker + "')");
        });
    }

    /** Waits until the replayer has applied something more, so that the next fault meets it at work. */
    void awaitProgress() throws SQLException {
        String before = target.value("SELECT gtid FROM replayed");
        Product.until(() -> {
            assertThat(replayers.stream().allMatch(Process::isAlive))
                    .as("the replayer found nothing wrong")
                    .isTrue();
            return !target.value("SELECT gtid FROM replayed").equals(before);
        });
    }

    void requireEqualTo(Database source) throws SQLException {
        awaitCatchUp(source);
        for (String table : TABLES) {
            String digest = "SELECT count(*) || ' ' || md5(coalesce(string_agg(r::text, '' ORDER BY id), '')) FROM "
                    + table + " r";
            assertThat(target.value(digest)).as(table).isEqualTo(source.value(digest));
        }
    }

    void startReplayer() throws IOException {
        replayers.add(new ProcessBuilder(
                        StockClient.java(),
                        "-XX:TieredStopAtLevel=1",
                        "-Dprovisional=" + provisional,
                        "-cp",
                        System.getProperty("java.class.path"),
                        Replayer.class.getName(),
                        server,
                        String.valueOf(target.port()),
                        target.name())
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start());
    }

    @Override
    public void close() {
        killAll();
    }
}
