package io.canalpg.internal.store;

import io.canalpg.internal.protocol.Failure;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A feed, which can touch its reader only until it is revoked. Guarded by the store's lock. */
final class Hold implements Feed {
    private final Store store;
    private final Reader reader;
    private final Holder holder;
    private Runnable onEviction = () -> {};
    private @Nullable Failure revoked;

    Hold(Store store, Reader reader, Holder holder) {
        this.store = store;
        this.reader = reader;
        this.holder = holder;
    }

    Holder holder() {
        return holder;
    }

    void announceEviction() {
        onEviction.run();
    }

    void revoke(Failure why) {
        revoked = why;
        reader.hold = null;
        reader.awaySinceMillis = System.currentTimeMillis();
        reader.failPoll(why);
        rewind(0);
    }

    @Override
    public CompletableFuture<Delivery> poll(Demand demand) {
        synchronized (store) {
            if (revoked != null) {
                return CompletableFuture.failedFuture(revoked);
            }
            CompletableFuture<Delivery> result = reader.startPoll(demand);
            store.settle();
            return result;
        }
    }

    @Override
    public void requireCurrent() {
        synchronized (store) {
            if (revoked != null && revoked.code() == Failure.Code.TAKEN_OVER) {
                throw revoked;
            }
        }
    }

    @Override
    public void onEviction(Runnable action) {
        synchronized (store) {
            onEviction = action;
            if (store.isClosed()) {
                action.run();
            }
        }
    }

    @Override
    public void expire() {
        change(reader::expirePoll);
    }

    @Override
    public boolean acknowledge(long batchId) {
        return changeOutstanding(batchId, () -> reader.acknowledge(batchId, store.acknowledged));
    }

    @Override
    public boolean rollBack(long batchId) {
        return changeOutstanding(batchId, () -> rewind(batchId));
    }

    @Override
    public void rollBackAll() {
        change(() -> rewind(0));
    }

    @Override
    public void close() {
        change(() -> {
            store.forgetObserver(reader);
            revoke(new Failure(Failure.Code.NOT_SUBSCRIBED, "the feed is closed.", "subscribe again."));
        });
    }

    private void rewind(long batchId) {
        reader.rewind(batchId);
        store.takenBack();
    }

    private boolean changeOutstanding(long batchId, Runnable action) {
        synchronized (store) {
            return reader.isOutstanding(batchId) && change(action);
        }
    }

    private boolean change(Runnable action) {
        synchronized (store) {
            if (revoked != null) {
                return false;
            }
            action.run();
            store.settle();
            return true;
        }
    }
}
