package io.canalpg.internal.endtoend;

import static org.awaitility.Awaitility.await;

import io.canalpg.client.CanalClient;
import io.canalpg.client.Change;
import io.canalpg.client.Operation;
import io.canalpg.client.Row;
import io.canalpg.internal.fixtures.Database;
import io.canalpg.internal.fixtures.Postgres;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** A process that replays immediate mode's transactions at their commits, and dies on a change that does not hit one row. */
final class ProvisionalReplayer {

    private static final int VIOLATION = 3;

    private final Connection target;

    private ProvisionalReplayer(Connection target) throws SQLException {
        this.target = target;
        target.setAutoCommit(false);
    }

    /** Arguments: the daemon's address, and the target's port and database. */
    public static void main(String[] arguments) {
        Database target =
                new Database(Integer.parseInt(arguments[1]), arguments[2], Postgres.SUPERUSER, Postgres.PASSWORD);
        try (Connection connection = target.connect();
                CanalClient client = await().forever()
                        .ignoreExceptions()
                        .until(
                                () -> CanalClient.builder(arguments[0], "example")
                                        .provisional()
                                        .connect(),
                                Objects::nonNull)) {
            client.subscribe();
            ProvisionalReplayer replayer = new ProvisionalReplayer(connection);
            CommittedOnly committed = new CommittedOnly();
            client.consume(16, batch -> replayer.apply(committed.of(batch)));
        } catch (SQLException | RuntimeException e) {
            e.printStackTrace();
            System.exit(VIOLATION);
        }
    }

    /** Takes changes in groups, each of which has one gtid. */
    private void apply(List<Map.Entry<String, List<Change>>> groups) throws SQLException {
        String applied;
        try (ResultSet row =
                target.createStatement().executeQuery("SELECT gtid FROM canal_apply.positions FOR UPDATE")) {
            row.next();
            applied = row.getString(1);
        }
        for (Map.Entry<String, List<Change>> group : groups) {
            if (group.getKey().compareTo(applied) > 0) {
                for (Change change : group.getValue()) {
                    apply(change);
                }
                applied = group.getKey();
            }
        }
        execute("UPDATE canal_apply.positions SET gtid = ?", List.of(applied));
        target.commit();
    }

    private void apply(Change change) throws SQLException {
        Row after = change.after();
        List<String> keys = change.before().keyColumns();
        List<String> values = new ArrayList<>();
        after.columns().forEach(column -> values.add(after.getString(column)));
        keys.forEach(column -> values.add(change.before().getString(column)));
        String where = " WHERE " + each(keys, "%s = ?", " AND ");
        String sql = switch (change.operation()) {
            case INSERT ->
                "INSERT INTO %s (" + each(after.columns(), "%s", ", ") + ") VALUES (" + each(after.columns(), "?", ", ")
                        + ")";
            case UPDATE -> "UPDATE %s SET " + each(after.columns(), "%s = ?", ", ") + where;
            case DELETE -> "DELETE FROM %s" + where;
            case TRUNCATE -> "TRUNCATE %s";
            default -> throw new IllegalStateException(change.toString());
        };
        int hit = execute(sql.formatted(change.table()), values);
        if (hit != 1 && change.operation() != Operation.TRUNCATE) {
            throw new IllegalStateException(change + " hit " + hit + " rows");
        }
    }

    private static String each(List<String> columns, String format, String separator) {
        return columns.stream().map(format::formatted).collect(Collectors.joining(separator));
    }

    private int execute(String sql, List<String> values) throws SQLException {
        try (PreparedStatement statement = target.prepareStatement(sql)) {
            for (int i = 0; i < values.size(); i++) {
                statement.setObject(i + 1, values.get(i), Types.OTHER);
            }
            return statement.executeUpdate();
        }
    }
}
