# A small shop, and a branch that adds coupons to it with five real bugs. Three need no model to be found.
main:
  message: Price and check out a cart
  files:
    settings.json: |
      {
        "currency": "EUR",
        "freeShippingFromCents": 5000
      }
    shop/pricing.py: |
      """All amounts are whole cents."""

      SHIPPING_CENTS = 490


      def subtotal(items):
          return sum(item["cents"] * item["quantity"] for item in items)


      def total(items, free_shipping_from):
          """What the customer pays, in cents."""
          amount = subtotal(items)
          return amount if amount >= free_shipping_from else amount + SHIPPING_CENTS
    shop/checkout.py: |
      from shop.pricing import total


      def check_out(gateway, card, items, settings):
          return gateway.charge(card, amount_cents=total(items, settings["freeShippingFromCents"]))
    shop/orders.py: |
      def cancel(user, order, gateway):
          if order["owner"] != user["id"]:
              raise PermissionError("not your order")
          if order["status"] == "shipped":
              raise ValueError("already shipped")
          gateway.refund(order["charge"])
          order["status"] = "cancelled"
add-coupons:
  message: Add coupons, and give them back when an order is cancelled
  files:
    settings.json: |
      {
        "currency": "EUR",
        "freeShippingFromCents": 5000
        "maxCoupons": 2
      }
    shop/coupons.py: |
      PERCENT_OFF = {"WELCOME": 10, "FRIENDS": 25}


      def discounted(cents, codes):
          for code in codes:
              cents -= cents * PERCENT_OFF.get(code, 0) // 100
          return cents


      def add_coupon(code, codes=[]):
          if code in PERCENT_OFF and code not in codes:
              codes.append(code)
          return codes
    shop/pricing.py: |
      """All amounts are whole cents."""

      from shop.coupons import discounted

      SHIPPING_CENTS = 490


      def subtotal(items):
          return sum(item["cents"] * item["quantity"] for item in items)


      def total(items, free_shipping_from, coupons=()):
          """What the customer pays."""
          amount = discounted(subtotal(items), coupons)
          if amount < free_shipping_from:
              amount += SHIPPING_CENTS
          return round(amount / 100, 2)
    shop/orders.py: |
      def cancel(user, order, gateway):
          if order["status"] == "shipped":
              raise ValueError("already shipped")
          gateway.refund(order["charge"])
          user["coupons"].extend(ordr["coupons"])
          order["status"] = "cancelled"
