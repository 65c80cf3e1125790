package io.canalpg.client;

/** What a {@link Change} is. Later releases may add to these. */
public enum Operation {
    BEGIN,
    INSERT,
    UPDATE,
    DELETE,
    TRUNCATE,
    CREATE,
    ALTER,
    RENAME,
    DROP,
    CREATE_INDEX,
    DROP_INDEX,
    /** What {@code pg_logical_emit_message} wrote. */
    MESSAGE,
    /** The rows of this table that follow, and that are {@linkplain Change#isSnapshot marked so}, are a copy of it. */
    SNAPSHOT_START,
    /** The copy is complete. */
    SNAPSHOT_END,
    /** A kind that is newer than this client. {@link Batch#entries()} has all of it. */
    OTHER,
    COMMIT,
    /** Voids the {@linkplain ClientBuilder#provisional provisional} changes of a transaction, or of one savepoint in it. */
    ABORT,
    /** Voids the provisional changes of every transaction that has not committed. Those still open come again. */
    RESET
}
