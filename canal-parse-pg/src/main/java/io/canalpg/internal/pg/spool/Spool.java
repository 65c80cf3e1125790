package io.canalpg.internal.pg.spool;

import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import org.jspecify.annotations.Nullable;

/**
 * Messages in their order of arrival, written and then read once. They stay in memory while there is some to be had,
 * and from then on that memory buffers a file. Owned by the capture thread.
 *
 * <pre>
 * file: length(4) message | length(4) mess      tail: age | length(4) message
 * </pre>
 */
final class Spool implements AutoCloseable {
    private static final int LEAST_TAIL_BYTES = 16 << 10;

    /** The JDK copies a read or a write through native memory of its size, and keeps that. */
    private static final int IO_BYTES = 256 << 10;

    private final SpoolSpace space;

    private @Nullable FileChannel file;
    private long fileBytes;
    private ByteBuffer tail = ByteBuffer.allocate(LEAST_TAIL_BYTES);
    private long size;

    private @Nullable DataInputStream reader;
    private long unread;

    Spool(SpoolSpace space) {
        this.space = space;
    }

    long size() {
        return size;
    }

    void append(ByteBuffer message) throws IOException {
        int length = Integer.BYTES + message.remaining();
        space.take(length);
        size += length;
        if (length > tail.remaining()) {
            makeRoom(length);
        }
        tail.putInt(message.remaining());
        if (message.remaining() > tail.remaining()) {
            flush();
            write(message);
        } else {
            tail.put(message);
        }
    }

    /** Drops what was appended after the spool had that {@link #size}. */
    void truncate(long newSize) throws IOException {
        space.giveBack(size - newSize);
        size = newSize;
        if (file != null && newSize < fileBytes) {
            file.truncate(newSize);
            fileBytes = newSize;
        }
        tail.position((int) (newSize - fileBytes));
    }

    /** Null after the last. */
    @Nullable
    ByteBuffer next() throws IOException {
        if (reader == null) {
            InputStream written =
                    file == null ? InputStream.nullInputStream() : Channels.newInputStream(file.position(0));
            reader = new DataInputStream(new BufferedInputStream(
                    new SequenceInputStream(written, new ByteArrayInputStream(tail.array(), 0, tail.position())),
                    IO_BYTES));
            unread = size;
        }
        if (unread == 0) {
            return null;
        }
        byte[] message = new byte[reader.readInt()];
        for (int from = 0; from < message.length; from += IO_BYTES) {
            reader.readFully(message, from, Math.min(IO_BYTES, message.length - from));
        }
        unread -= Integer.BYTES + message.length;
        return ByteBuffer.wrap(message);
    }

    private void makeRoom(int length) throws IOException {
        long wanted = Math.max(2L * tail.capacity(), (long) tail.position() + length);
        if (file == null && space.tryTakeMemory(wanted - tail.capacity())) {
            tail = ByteBuffer.allocate((int) wanted).put(tail.flip());
        } else {
            flush();
        }
    }

    private void flush() throws IOException {
        write(tail.flip());
        tail.clear();
    }

    private void write(ByteBuffer bytes) throws IOException {
        space.requireDiskFor(bytes.remaining());
        if (file == null) {
            file = space.newFile();
        }
        while (bytes.hasRemaining()) {
            int written = file.write(bytes.slice(bytes.position(), Math.min(IO_BYTES, bytes.remaining())), fileBytes);
            bytes.position(bytes.position() + written);
            fileBytes += written;
        }
    }

    @Override
    public void close() throws IOException {
        space.giveBack(size);
        space.giveBackMemory(tail.capacity() - LEAST_TAIL_BYTES);
        if (file != null) {
            file.close();
        }
    }
}
