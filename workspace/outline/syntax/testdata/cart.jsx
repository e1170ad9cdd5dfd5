/*! Cart widget. Copyright 2024 Example Ltd. MIT licence. */
/** Formats cents for display. */
export function money(cents) {
  return (cents / 100).toFixed(2);
}

const React = require("react");
const TAX = 0.2, SHIPPING = 499;

// Shows the lines of an order.
export const Cart = ({ lines }) => {
  const total = lines.length;
  const onClear = () => store.clear();
  return <ul onClick={onClear}>{total}</ul>;
};

export default class Store extends EventTarget {
  static version = 2;
  #lines = [];

  /** Adds a line. */
  @logged
  async add(line) {
    this.#lines.push(line);
  }

  onChange = (event) => {
    this.dispatchEvent(event);
  };

  get size() { return this.#lines.length; }
}

function* ids() { yield 1; } function reset() {}

const api = {
  base: "/v1",
  // Loads a cart.
  load(id) {
    return fetch(id);
  },
  save: async (cart) => post(cart),
};

Store.prototype.clear = function () {
  this.lines = [];
};

module.exports.round = (n) => Math.round(n);

(function () {
  function boot() {}
  boot();
})();
