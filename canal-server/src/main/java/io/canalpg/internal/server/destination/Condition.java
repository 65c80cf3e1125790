package io.canalpg.internal.server.destination;

import io.canalpg.internal.pg.SourceListener;
import java.util.Locale;

/** A destination's state, and why it is in it. */
public record Condition(SourceListener.State state, String reason) {
    public boolean isStopped() {
        return state == SourceListener.State.STOPPED;
    }

    @Override
    public String toString() {
        return state.toString().toLowerCase(Locale.ROOT) + ": " + reason;
    }
}
