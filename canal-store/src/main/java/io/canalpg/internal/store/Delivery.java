package io.canalpg.internal.store;

import io.canalpg.internal.protocol.EncodedEntry;
import java.util.List;

/**
 * A batch as it leaves the store.
 *
 * @param overtaken whether an observer missed entries before these
 */
public record Delivery(long batchId, List<EncodedEntry> entries, boolean overtaken) {}
