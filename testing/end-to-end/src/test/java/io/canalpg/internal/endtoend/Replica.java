package io.canalpg.internal.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import io.canalpg.internal.fixtures.Database;
import io.canalpg.internal.fixtures.Installation;
import io.canalpg.internal.fixtures.Run;
import io.canalpg.internal.fixtures.StockClient;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;

/**
 * A second database, kept by {@code canal apply} processes that a test can kill. These stop at a change that does not hit
 * exactly one row, so one that is lost, repeated under another position or out of order shows, even if a later one would
 * have covered it up.
 */
final class Replica implements AutoCloseable {
    private static final List<String> TABLES = List.of("account", "journal", "scratch");

    private final Database target;
    private final ProcessBuilder command;
    private final Deque<Process> replayers = new ArrayDeque<>();

    /** Finds the server as that installation's settings say. */
    Replica(Database target, Installation installation, String... options) throws SQLException, IOException {
        this(
                target,
                installation.command(
                        "canal",
                        Stream.concat(
                                        Stream.of("apply", "--subscriber=1001", "--target=" + target.urlWithLogin()),
                                        Stream.of(options))
                                .toArray(String[]::new)));
    }

    private Replica(Database target, ProcessBuilder command) throws SQLException, IOException {
        this.target = target;
        this.command =
                command.redirectOutput(ProcessBuilder.Redirect.DISCARD).redirectError(ProcessBuilder.Redirect.INHERIT);
        target.execute(Writers.TABLES);
        startReplayer();
    }

    /** For immediate mode, which {@code canal apply} does not read. */
    static Replica provisional(Database target, Installation installation) throws SQLException, IOException {
        target.execute("CREATE SCHEMA canal_apply; CREATE TABLE canal_apply.positions AS SELECT '' AS gtid");
        return new Replica(
                target,
                new ProcessBuilder(
                        StockClient.java(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        ProvisionalReplayer.class.getName(),
                        installation.address(),
                        String.valueOf(target.port()),
                        target.name()));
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
        String before = position();
        Product.until(() -> {
            assertThat(replayers.stream().allMatch(Process::isAlive))
                    .as("the replayer found nothing wrong")
                    .isTrue();
            return !position().equals(before);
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
        replayers.add(command.start());
    }

    private String position() throws SQLException {
        return target.holds("to_regclass('canal_apply.positions') IS NULL")
                ? ""
                : target.value("SELECT coalesce(max(gtid), '') FROM canal_apply.positions");
    }

    @Override
    public void close() {
        killAll();
    }
}
