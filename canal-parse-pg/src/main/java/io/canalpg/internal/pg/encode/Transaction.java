package io.canalpg.internal.pg.encode;

import io.canalpg.internal.protocol.Position;

/** What every entry of a transaction says about it. */
record Transaction(Position begin, long commitMillis, long xid) {}
