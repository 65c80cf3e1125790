package io.canalpg.internal.pg.link;

import io.canalpg.internal.protocol.Lsn;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.postgresql.jdbc.PgConnection;

/** One open connection. Owned by the thread that dialled it. */
public final class Link implements AutoCloseable {
    /** Reads the current row of a result. */
    public interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    private final PgConnection connection;
    private final WaitableSocket socket;
    private boolean streaming;

    Link(PgConnection connection, WaitableSocket socket) {
        this.connection = connection;
        this.socket = socket;
    }

    public int majorVersion() {
        return connection.getServerMajorVersion();
    }

    public int minorVersion() {
        return connection.getQueryExecutor().getServerVersionNum() % 100;
    }

    /** Several statements, separated by semicolons, are one transaction. */
    public void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute(sql);
        }
    }

    public <T> List<T> query(String sql, RowReader<T> reader, Object... parameters) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < parameters.length; i++) {
                statement.setObject(i + 1, parameters[i]);
            }
            List<T> results = new ArrayList<>();
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next()) {
                    results.add(reader.read(rows));
                }
            }
            return results;
        }
    }

    public <T> T queryOne(String sql, RowReader<T> reader, Object... parameters) throws SQLException {
        return query(sql, reader, parameters).get(0);
    }

    /** For the commands that may have to wait longer than a link is usually allowed to be silent. */
    public void waitUpTo(Duration patience) throws SQLException {
        execute("SET lock_timeout = " + patience.toMillis());
        connection.setNetworkTimeout(Runnable::run, (int) patience.toMillis() + connection.getNetworkTimeout());
    }

    /** Turns a replication connection into a stream of the transactions that commit at or after {@code from}. */
    public ReplicationStream stream(String slot, Lsn from, List<String> publications, Duration timeout)
            throws SQLException {
        // The server then frees the slot of a dead link as soon as we give up on it, and when it is busy with a
        // transaction that has nothing for us, it still speaks up in half that time.
        execute("SET wal_sender_timeout = " + timeout.toMillis());
        connection.setNetworkTimeout(Runnable::run, (int) timeout.toMillis());
        connection.clearWarnings();
        String names = publications.stream().map(Sql::identifier).collect(Collectors.joining(","));
        String command = "START_REPLICATION SLOT " + Sql.identifier(slot) + " LOGICAL " + from
                + " (proto_version '1', publication_names " + Sql.replicationLiteral(names) + ")";
        streaming = true;
        return new ReplicationStream(connection, connection.getCopyAPI().copyDual(command), socket);
    }

    /** Never ends a stream politely: pgjdbc would first read the rest of the transaction into the heap. */
    @Override
    public void close() throws SQLException {
        if (streaming) {
            socket.abort();
        } else {
            connection.close();
        }
    }
}
