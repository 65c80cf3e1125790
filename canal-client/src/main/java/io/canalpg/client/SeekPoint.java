package io.canalpg.client;

import java.time.Instant;

/** Where {@link CanalClient#seek} moves a subscriber. Immutable. */
public final class SeekPoint {
    /** The oldest whole transaction that is kept. */
    public static final SeekPoint OLDEST = new SeekPoint("oldest");

    /** After the last whole transaction, skipping whatever is unread. */
    public static final SeekPoint NEWEST = new SeekPoint("newest");

    private final String text;

    private SeekPoint(String text) {
        this.text = text;
    }

    /** The first transaction that committed at that time or later. */
    public static SeekPoint at(Instant time) {
        return new SeekPoint(time.toString());
    }

    /** The transaction of the change with that {@link Change#source()} and {@link Change#gtid()}. */
    public static SeekPoint at(String source, String gtid) {
        return new SeekPoint(source + ":" + gtid);
    }

    @Override
    public String toString() {
        return text;
    }
}
