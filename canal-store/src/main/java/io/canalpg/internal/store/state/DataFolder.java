package io.canalpg.internal.store.state;

import io.canalpg.internal.protocol.Failure;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** The folder where state lives, locked against other processes until it is closed or this one dies. */
public final class DataFolder implements AutoCloseable {
    private final Path path;
    private final FileChannel lock;

    private DataFolder(Path path, FileChannel lock) {
        this.path = path;
        this.lock = lock;
    }

    public static DataFolder lock(Path path) {
        try {
            FileStateStore.createFolder(path);
            FileChannel channel =
                    FileChannel.open(path.resolve(".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            if (channel.tryLock() != null) {
                return new DataFolder(path, channel);
            }
            channel.close();
        } catch (IOException e) {
            throw FileStateStore.unavailable("lock", path, e);
        }
        throw new Failure(
                Failure.Code.DATA_LOCKED,
                "another Canal PG process is using " + path + ".",
                "stop it first, with bin/stop.sh. A second daemon needs a canal.file.data.dir of its own.");
    }

    public StateStore stateOf(String destination) {
        return new FileStateStore(path.resolve(destination));
    }

    @Override
    public void close() {
        try {
            lock.close();
        } catch (IOException e) {
            throw FileStateStore.unavailable("unlock", path, e);
        }
    }
}
