package io.canalpg.internal.client;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads dates and times as PostgreSQL prints them in ISO style, eras and six-digit years included. */
public final class PgTimes {
    private static final Pattern TEXT = Pattern.compile(
            "(?<year>\\d{4,7})-(?<month>\\d\\d)-(?<day>\\d\\d)(?: (?<time>[\\d:.]+)(?<offset>[+-][\\d:]+)?)?(?<bc> BC)?");

    private PgTimes() {}

    public static LocalDate date(String text) {
        return date(match(text, false, false));
    }

    public static LocalDateTime timestamp(String text) {
        return dateTime(match(text, true, false));
    }

    public static Instant timestampWithZone(String text) {
        Matcher parts = match(text, true, true);
        return dateTime(parts).toInstant(ZoneOffset.of(parts.group("offset")));
    }

    private static Matcher match(String text, boolean time, boolean offset) {
        Matcher parts = TEXT.matcher(text);
        if (!parts.matches() || time != (parts.group("time") != null) || offset != (parts.group("offset") != null)) {
            throw new DateTimeException("not of that form");
        }
        return parts;
    }

    private static LocalDateTime dateTime(Matcher parts) {
        return date(parts).atTime(LocalTime.parse(parts.group("time")));
    }

    private static LocalDate date(Matcher parts) {
        int year = Integer.parseInt(parts.group("year"));
        return LocalDate.of(
                parts.group("bc") == null ? year : 1 - year,
                Integer.parseInt(parts.group("month")),
                Integer.parseInt(parts.group("day")));
    }
}
