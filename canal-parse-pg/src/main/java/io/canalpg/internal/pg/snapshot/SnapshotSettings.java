package io.canalpg.internal.pg.snapshot;

/**
 * When tables are copied unasked, and how fast.
 *
 * @param initial whether every table is, when the source is new or the table joins it
 * @param onGap whether a gap is accepted, and every table copied again
 * @param bytesPerSecond 0 for no limit
 */
public record SnapshotSettings(boolean initial, boolean onGap, long chunkBytes, long bytesPerSecond) {
    public static final SnapshotSettings ON_REQUEST = new SnapshotSettings(false, false, 2 << 20, 0);
}
