package io.canalpg.internal.store.log;

import io.canalpg.internal.protocol.EncodedEntry;
import java.util.List;

/** Consecutive entries that were read from one segment, and where the next one starts in it. */
public record Window(long first, List<EncodedEntry> entries, long segment, long endOffset) {
    public long end() {
        return first + entries.size();
    }
}
