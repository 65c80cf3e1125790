package io.canalpg.internal.pg.decode;

import io.canalpg.internal.protocol.Lsn;
import java.nio.ByteBuffer;

/** What {@code pg_logical_emit_message} wrote. {@code lsn} is the end of its record. */
public record LogicalMessage(boolean transactional, Lsn lsn, String prefix, ByteBuffer content) {}
