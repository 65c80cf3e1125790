package io.canalpg.internal.protocol.rows;

/** One changed row. It is {@code partial} if {@code after} lacks large values that an update left alone. */
public record RowImages(Image before, Image after, boolean partial) {
    public static final RowImages NONE = new RowImages(Image.NONE, Image.NONE, false);

    /** The image that names the row as it was found. */
    public Image subject() {
        return before.fields().isEmpty() ? after : before;
    }
}
