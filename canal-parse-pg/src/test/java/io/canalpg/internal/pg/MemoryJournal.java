package io.canalpg.internal.pg;

import io.canalpg.internal.pg.catalog.TableHistory;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.SlotClaim;

/** A journal that outlives a source but not the test. A real one writes to disk before it returns. */
final class MemoryJournal implements SourceJournal {
    private volatile SlotClaim claim;
    private volatile Checkpoint checkpoint;
    private volatile Position highest = Position.START;
    private volatile TableHistory.Document tables = TableHistory.Document.EMPTY;

    @Override
    public SlotClaim claim() {
        return claim;
    }

    @Override
    public void saveClaim(SlotClaim newClaim) {
        claim = newClaim;
    }

    @Override
    public Checkpoint checkpoint() {
        return checkpoint;
    }

    @Override
    public void saveFirstCheckpoint(Checkpoint first) {
        checkpoint = first;
    }

    void saveCheckpoint(Checkpoint next) {
        checkpoint = next;
    }

    @Override
    public Position highest() {
        return highest;
    }

    void saveHighest(Position position) {
        highest = position;
    }

    @Override
    public TableHistory.Document tables() {
        return tables;
    }

    @Override
    public void saveTables(TableHistory.Document document) {
        tables = document;
    }
}
