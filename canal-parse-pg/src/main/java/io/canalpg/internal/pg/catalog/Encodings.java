package io.canalpg.internal.pg.catalog;

import io.canalpg.internal.pg.decode.Text;
import io.canalpg.internal.pg.link.Link;
import java.nio.charset.Charset;
import java.sql.SQLException;

/** Finds out how a database's text is to be read. */
public final class Encodings {
    private Encodings() {}

    public static Text of(Link link) throws SQLException {
        Charset stated = link.statedCharset();
        if (stated != null) {
            return Text.in(stated);
        }
        return link.serverEncoding().equals("UTF8") ? Text.CHECKED_UTF8 : Text.in(ServerCharset.read(link));
    }
}
