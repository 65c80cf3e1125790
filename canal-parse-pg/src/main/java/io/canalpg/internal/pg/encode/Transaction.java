package io.canalpg.internal.pg.encode;

import io.canalpg.internal.protocol.Position;

/**
 * What every entry of a transaction says about it.
 *
 * @param begin for one that is still open, only a place from which to look at the table history
 * @param savepoint for one that is still open, the xid of the subtransaction that is writing; otherwise 0
 */
record Transaction(Position begin, long commitMillis, long xid, long savepoint) {
    boolean isProvisional() {
        return savepoint != 0;
    }
}
