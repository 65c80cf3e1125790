package io.canalpg.internal.pg.decode;

/** What a decoder finds inside a transaction, whichever plugin it knows. */
public interface Changes {
    void row(RowEvent row);

    void truncate(Relation relation, boolean restartIdentity);

    /** Stands in for a row of the DDL trigger's table. */
    void schemaChange(SchemaChange change);

    /** One that is not transactional comes between transactions. */
    void message(LogicalMessage message);
}
