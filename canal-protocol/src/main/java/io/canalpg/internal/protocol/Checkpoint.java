package io.canalpg.internal.protocol;

/**
 * A point between two transactions in the log of one PostgreSQL cluster. Resuming from it yields exactly the
 * transactions whose commit starts at or after {@code lsn}.
 */
public record Checkpoint(long systemId, int timeline, int epoch, Lsn lsn) {
    public Position position() {
        return Position.before(epoch, lsn);
    }
}
