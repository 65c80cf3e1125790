package io.canalpg.internal.server.destination;

import io.canalpg.internal.protocol.Failure;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A destination's state on this server, and why it is in it.
 *
 * @param cause the {@link Failure}, or the bug, behind RETRYING or STOPPED
 */
public record Condition(
        State state, String reason, @Nullable Throwable cause) {
    /** The last four are the source's own. */
    public enum State {
        IDLE,
        STANDBY,
        CONNECTING,
        STREAMING,
        RETRYING,
        STOPPED
    }

    public static Condition of(State state, Failure failure) {
        return new Condition(state, failure.getMessage(), failure);
    }

    public boolean isStopped() {
        return state == State.STOPPED;
    }

    @Override
    public String toString() {
        return state.toString().toLowerCase(Locale.ROOT) + ": " + reason;
    }
}
