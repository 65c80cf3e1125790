package io.canalpg.internal.server.kafka;

import io.canalpg.internal.protocol.rows.Rows;
import java.util.List;

/** Writes pieces as messages. Owned by the sink's thread. */
interface Format {
    /** Whether that entry has a form here. */
    boolean carries(Rows entry);

    byte[] write(Piece piece, long batchId);

    /** Whether a message holds many pieces. It is then {@linkplain #wrap wrapped}. */
    default boolean gathers() {
        return false;
    }

    default byte[] wrap(List<byte[]> pieces, long batchId) {
        return pieces.get(0);
    }
}
