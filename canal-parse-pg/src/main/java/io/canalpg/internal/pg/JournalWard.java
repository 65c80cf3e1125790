package io.canalpg.internal.pg;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.pg.failover.Guard;
import io.canalpg.internal.pg.failover.Protection;
import io.canalpg.internal.pg.failover.Readiness;
import io.canalpg.internal.pg.failover.Restarts;
import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.Lsn;
import java.util.function.Supplier;

/** Shows a source to its guard. As safe for threads as what it wraps. */
record JournalWard(SourceJournal journal, SourceListener listener, Supplier<Lsn> lastRead) implements Guard.Ward {
    @Override
    public Checkpoint checkpoint() {
        return requireNonNull(journal.checkpoint());
    }

    @Override
    public Lsn read() {
        return lastRead.get();
    }

    @Override
    public Restarts restarts() {
        return journal.read(Restarts.DOCUMENT, Restarts.class).orElse(Restarts.NONE);
    }

    @Override
    public void saveRestarts(Restarts restarts) {
        journal.write(Restarts.DOCUMENT, restarts);
    }

    @Override
    public void saveReadiness(Readiness readiness) {
        journal.write(Readiness.DOCUMENT, readiness);
    }

    @Override
    public void protection(Protection protection) {
        listener.protection(protection);
    }

    @Override
    public void notice(String message) {
        listener.notice(message);
    }
}
