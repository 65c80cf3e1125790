/** Internal: entries between capture and acknowledgement, and each reader's place among them. */
@NullMarked
package io.canalpg.internal.store;

import org.jspecify.annotations.NullMarked;
