package io.canalpg.internal.server.destination;

import io.canalpg.internal.pg.SourceJournal;
import io.canalpg.internal.pg.catalog.TableHistory;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.Position;
import io.canalpg.internal.protocol.SlotClaim;
import io.canalpg.internal.store.MemoryStore;
import io.canalpg.internal.store.state.Ledger;
import io.canalpg.internal.store.state.StateStore;
import org.jspecify.annotations.Nullable;

/** Gives a source its durable memory, in the destination's state store. As safe for threads as what it wraps. */
final class LedgerJournal implements SourceJournal {

    private final Ledger ledger;
    private final MemoryStore store;
    private final StateStore state;
    private final String tablesDocument;

    LedgerJournal(Ledger ledger, MemoryStore store, StateStore state, String source) {
        this.ledger = ledger;
        this.store = store;
        this.state = state;
        this.tablesDocument = "tables-" + source;
    }

    @Override
    public @Nullable SlotClaim claim() {
        return ledger.claim();
    }

    @Override
    public void saveClaim(@Nullable SlotClaim claim) {
        ledger.saveClaim(claim);
    }

    @Override
    public @Nullable Checkpoint checkpoint() {
        return ledger.progress().checkpoint();
    }

    @Override
    public void saveFirstCheckpoint(Checkpoint checkpoint) {
        store.reached(checkpoint);
        ledger.save(store::progress);
    }

    @Override
    public Position highest() {
        return ledger.progress().highest();
    }

    @Override
    public boolean proveElected() {
        return state.proveElected();
    }

    @Override
    public TableHistory.Document tables() {
        return state.read(tablesDocument, TableHistory.Document.class).orElse(TableHistory.Document.EMPTY);
    }

    @Override
    public void saveTables(TableHistory.Document tables) {
        state.write(tablesDocument, tables);
    }
}
