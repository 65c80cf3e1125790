package io.canalpg.internal.client;

/** The server's answer was an error. The connection is still in step. */
public final class Refusal extends Exception {
    private static final long serialVersionUID = 1;

    private final String name;

    Refusal(String name, String message) {
        super(message);
        this.name = name;
    }

    public String name() {
        return name;
    }
}
