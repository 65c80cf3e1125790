package io.canalpg.internal.store;

/**
 * A connection that asks for a feed.
 *
 * @param askedAtNanos when its request came: one that was slow to be served must not displace a later one
 */
public record Holder(String name, long askedAtNanos) {
    @Override
    public String toString() {
        return name;
    }
}
