package io.canalpg.internal.server.rows;

/** One changed row. It is {@code partial} if {@code after} lacks large values that an update left alone. */
public record RowImages(Image before, Image after, boolean partial) {
    /** The image that names the row as it was found. */
    public Image subject() {
        return before.fields().isEmpty() ? after : before;
    }
}
