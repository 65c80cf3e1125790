package io.canalpg.client;

import org.jspecify.annotations.Nullable;

/** A call failed. The message says why and what to do. */
public final class CanalException extends RuntimeException {
    private static final long serialVersionUID = 1;

    static final String UNREACHABLE = "UNREACHABLE";
    static final String CLOSED = "CLOSED";

    private final String code;

    CanalException(String code, @Nullable String message, @Nullable Throwable cause) {
        super(message, cause);
        this.code = code;
    }

    /**
     * The server's name for the error, such as {@code TAKEN_OVER} or {@code BAD_FILTER}; or {@code UNREACHABLE} or
     * {@code CLOSED}, which are the client's own.
     */
    public String code() {
        return code;
    }
}
