package io.canalpg.internal.pg.link;

import io.canalpg.internal.protocol.Lsn;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyDual;

/**
 * The streaming replication protocol over a raw COPY. pgjdbc's own stream hides keepalives, and confirms them unasked.
 * Owned by the capture thread.
 *
 * <pre>
 * server: 'w' start(8) end(8) clock(8) plugin message
 *         'k' end(8) clock(8) reply now(1)
 * client: 'r' received(8) flushed(8) applied(8) clock(8) reply now(1)
 * </pre>
 */
public final class ReplicationStream {
    private static final int STATUS_BYTES = 34;
    private static final Instant POSTGRES_EPOCH = Instant.parse("2000-01-01T00:00:00Z");

    /** What the server sends. */
    public interface Receiver {
        void data(ByteBuffer pluginMessage, Lsn at) throws SQLException;

        void keepalive(Lsn sentUpTo, boolean replyNow) throws SQLException;
    }

    private final Connection connection;
    private final CopyDual copy;
    private final WaitableSocket socket;

    ReplicationStream(Connection connection, CopyDual copy, WaitableSocket socket) {
        this.connection = connection;
        this.copy = copy;
        this.socket = socket;
    }

    /** Passes on the next message, or returns false if none came within {@code patience}. */
    public boolean receive(Duration patience, Receiver receiver) throws SQLException {
        byte[] bytes = copy.readFromCopy(false);
        if (bytes == null && copy.isActive()) {
            if (!awaitData(patience)) {
                return false;
            }
            bytes = copy.readFromCopy(true);
        }
        if (bytes == null) {
            throw new SQLException("the server ended the stream", SqlStates.CONNECTION_FAILURE);
        }
        ByteBuffer message = ByteBuffer.wrap(bytes);
        byte kind = message.get();
        Lsn lsn = new Lsn(message.getLong());
        switch (kind) {
            case 'w' -> receiver.data(message.position(message.position() + 2 * Long.BYTES), lsn);
            case 'k' -> receiver.keepalive(lsn, message.get(message.position() + Long.BYTES) != 0);
            default -> throw new SQLException("a replication message of kind " + kind, SqlStates.PROTOCOL_VIOLATION);
        }
        return true;
    }

    public void sendStatus(Lsn received, Lsn flushed, boolean replyNow) throws SQLException {
        byte[] status = ByteBuffer.allocate(STATUS_BYTES)
                .put((byte) 'r')
                .putLong(received.value())
                .putLong(flushed.value())
                .putLong(flushed.value())
                .putLong(1000 * Duration.between(POSTGRES_EPOCH, Instant.now()).toMillis())
                .put((byte) (replyNow ? 1 : 0))
                .array();
        copy.writeToCopy(status, 0, status.length);
        copy.flushCopy();
    }

    /** The warnings that came since the last call, as a chain. */
    public @Nullable SQLWarning takeWarnings() throws SQLException {
        SQLWarning warnings = connection.getWarnings();
        if (warnings != null) {
            connection.clearWarnings();
        }
        return warnings;
    }

    private boolean awaitData(Duration patience) throws SQLException {
        try {
            return socket.awaitData(patience);
        } catch (IOException e) {
            throw new SQLException("the connection broke", SqlStates.CONNECTION_FAILURE, e);
        }
    }
}
