package io.canalpg.internal.protocol;

import com.google.protobuf.MessageLite;
import io.canalpg.internal.protocol.wire.Packet;
import io.canalpg.internal.protocol.wire.PacketType;
import java.nio.ByteBuffer;

/**
 * Canal's framing.
 *
 * <pre>
 * +---------------------------+----------------------------------+
 * | length: 4 bytes, big-end. | Packet { version, type, body }   |
 * +---------------------------+----------------------------------+
 *                              &lt;------------ length ------------&gt;
 * </pre>
 */
public final class Frames {
    public static final int LENGTH_BYTES = Integer.BYTES;
    public static final int VERSION = 1;
    public static final int MAX_REQUEST_BYTES = 128 << 10;
    public static final int MAX_FILTER_BYTES = 64 << 10;

    /** A batch ends with the entry that takes it past this, whatever the client asked for. */
    public static final int MAX_BATCH_BYTES = 64 << 20;

    /** A full batch with its framing, and then the largest entry. */
    public static final int MAX_REPLY_BYTES = 2 * MAX_BATCH_BYTES + EncodedEntry.MAX_BYTES;

    public static final long EMPTY_BATCH_ID = -1;

    private Frames() {}

    /** The whole frame in one array, because some clients take one socket read for one frame. */
    public static byte[] encode(PacketType type, MessageLite body) {
        Packet.Builder packet = Packet.newBuilder().setVersion(VERSION).setType(type);
        if (body.getSerializedSize() > 0) {
            packet.setBody(body.toByteString());
        }
        byte[] bytes = packet.build().toByteArray();
        return ByteBuffer.allocate(LENGTH_BYTES + bytes.length)
                .putInt(bytes.length)
                .put(bytes)
                .array();
    }
}
