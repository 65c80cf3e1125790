/** The file store's log: segments of checksummed records. */
@NullMarked
package io.canalpg.internal.store.log;

import org.jspecify.annotations.NullMarked;
