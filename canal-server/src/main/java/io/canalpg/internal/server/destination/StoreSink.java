package io.canalpg.internal.server.destination;

import io.canalpg.internal.pg.ChangeSink;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.EncodedEntry;
import io.canalpg.internal.store.MemoryStore;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Joins a source to a store, which do not know each other. */
record StoreSink(MemoryStore store) implements ChangeSink {
    @Override
    public boolean offer(EncodedEntry entry, Duration patience) throws InterruptedException {
        return store.offer(entry, patience);
    }

    @Override
    public @Nullable Checkpoint takeRewind() {
        return store.takeRewind();
    }

    @Override
    public void reached(Checkpoint checkpoint) {
        store.reached(checkpoint);
    }
}
