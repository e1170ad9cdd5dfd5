/*
 * Copyright 2024 Example Bank. All rights reserved.
 */
package bank;

import java.util.List;

/** A customer's account. */
@Entity
@Table(name = "accounts")
public class Account implements Comparable<Account> {
    /** In cents. */
    public static final long LIMIT = 100_000;
    private long balance, overdraft = 0;

    public Account(long balance) {
        this.balance = balance;
    }

    /**
     * Pays money in.
     */
    @Transactional
    public void deposit(long cents) throws LimitException {
        balance += cents;
    }

    public void deposit(List<Long> sums) {
        sums.forEach(this::deposit);
    }

    @Override public int compareTo(Account other) { return 0; }

    enum State {
        OPEN,
        FROZEN("by a court"),
        CLOSED;

        boolean usable() { return this == OPEN; }
    }

    public record Entry(long cents, String memo) {
        public Entry {
            assert cents != 0;
        }
    }
}

interface Audited {
    int DEPTH = 2;

    <T> List<T> trail();
}

@interface Reviewed {
    String by() default "";
}
