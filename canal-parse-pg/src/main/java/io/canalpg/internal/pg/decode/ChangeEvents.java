package io.canalpg.internal.pg.decode;

import io.canalpg.internal.protocol.Lsn;

/** What a decoder reports, whichever plugin it knows. */
public interface ChangeEvents {
    void begin(Lsn commitLsn, long commitMillis, long xid);

    void row(RowEvent row);

    void truncate(Relation relation, boolean restartIdentity);

    /** Stands in for a row of the DDL trigger's table. */
    void schemaChange(SchemaChange change);

    void message(LogicalMessage message);

    void commit(Lsn endLsn);
}
