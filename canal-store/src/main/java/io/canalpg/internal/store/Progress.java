package io.canalpg.internal.store;

import io.canalpg.internal.protocol.Checkpoint;
import io.canalpg.internal.protocol.Position;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The safe checkpoint and every subscriber's place, taken at one instant.
 *
 * @param batchIdFloor above every batch id that this run will give out before it saves again
 */
public record Progress(@Nullable Checkpoint checkpoint, Map<String, Place> subscribers, long batchIdFloor) {
    public static final Progress NONE = new Progress(null, Map.of(), 1);

    /** A subscriber's filter and cursor; {@code begun} says that it is inside a transaction whose BEGIN it has had. */
    public record Place(String filter, Position position, boolean begun) {}

    /** The furthest position that anyone has acknowledged. */
    public Position highest() {
        return subscribers.values().stream().map(Place::position).reduce(Position.START, Position::max);
    }
}
