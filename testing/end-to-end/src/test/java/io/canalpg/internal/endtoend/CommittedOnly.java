package io.canalpg.internal.endtoend;

import io.canalpg.client.Batch;
import io.canalpg.client.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Holds provisional changes until their commit. */
final class CommittedOnly {
    private final List<Change> open = new ArrayList<>();

    /** The transactions that commit in this batch, each with its gtid. */
    List<Map.Entry<String, List<Change>>> of(Batch batch) {
        List<Map.Entry<String, List<Change>>> committed = new ArrayList<>();
        for (Change change : batch.changes()) {
            Predicate<Change> same = earlier -> earlier.transactionId() == change.transactionId();
            switch (change.operation()) {
                case RESET -> open.clear();
                case ABORT ->
                    open.removeIf(
                            change.savepointId() == change.transactionId()
                                    ? same
                                    : earlier -> earlier.savepointId() == change.savepointId());
                case COMMIT -> {
                    committed.add(
                            Map.entry(change.gtid(), open.stream().filter(same).toList()));
                    open.removeIf(same);
                }
                default -> open.add(change);
            }
        }
        return committed;
    }
}
