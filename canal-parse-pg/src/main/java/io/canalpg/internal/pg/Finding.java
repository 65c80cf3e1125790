package io.canalpg.internal.pg;

import io.canalpg.internal.protocol.Failure;

/**
 * One result of a check.
 *
 * @param text what was found, and unless all is well the SQL or the setting that mends it
 */
public record Finding(Level level, String subject, String text) {
    /** After an error, the daemon would not stream. */
    public enum Level {
        OK,
        WARNING,
        ERROR
    }

    public static Finding of(String subject, Failure failure) {
        return new Finding(Level.ERROR, subject, failure.getMessage());
    }
}
