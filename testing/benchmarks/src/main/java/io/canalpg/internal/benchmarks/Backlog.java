package io.canalpg.internal.benchmarks;

import io.canalpg.internal.fixtures.Database;
import java.sql.SQLException;

/** Changes that wait behind one slot. Each contender drains a copy of that slot. */
record Backlog(Database database, long rows, String endLsn) {
    static final String PUBLICATION = "benchmark";

    private static final String ORIGINAL_SLOT = "original";
    private static final int ROWS_PER_TRANSACTION = 1000;

    /** Inserts of five small columns, a thousand to a transaction. */
    static Backlog narrow(Database database, long transactions) throws SQLException {
        database.execute(
                "CREATE TABLE narrow (id bigint PRIMARY KEY, n int, amount numeric, note text, at timestamptz)",
                "CREATE PUBLICATION " + PUBLICATION + " FOR TABLE narrow",
                "SELECT pg_create_logical_replication_slot('" + ORIGINAL_SLOT + "', 'pgoutput')",
                """
                DO $$ BEGIN
                    FOR t IN 0..%1$d - 1 LOOP
                        INSERT INTO narrow SELECT g, g %% 1000, (g / 100.0)::numeric(12,2), md5(g::text), clock_timestamp()
                        FROM generate_series(t::int8 * %2$d + 1, (t::int8 + 1) * %2$d) g;
                        COMMIT;
                    END LOOP;
                END $$
                """.formatted(transactions, ROWS_PER_TRANSACTION));
        String end = database.value("SELECT pg_current_wal_lsn()");
        database.execute("CHECKPOINT");
        return new Backlog(database, transactions * ROWS_PER_TRANSACTION, end);
    }

    void copySlot(String name) throws SQLException {
        database.execute("SELECT pg_copy_logical_replication_slot('" + ORIGINAL_SLOT + "', '" + name + "')");
    }
}
