package io.canalpg.internal.store;

import io.canalpg.internal.protocol.TableName;
import java.util.function.Predicate;

/** The tables that a reader wants, and the text that says so, which is what gets stored. */
public record Filter(String text, Predicate<TableName> tables) {
    public static final Filter ALL = new Filter("", table -> true);
}
