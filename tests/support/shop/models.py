from typing import Any

from django.db import models


class Named(models.Model):
    name = models.CharField(max_length=50)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class Customer(Named):
    email = models.EmailField(default="private@example.com")


class Label(Named):
    pass


class Order(models.Model):
    number = models.CharField(max_length=50, unique=True)
    tenant = models.CharField(max_length=50, default="north")
    status = models.CharField(max_length=50, default="open")
    total = models.DecimalField(max_digits=8, decimal_places=2, default=0)
    paid = models.BooleanField(default=False)
    margin = models.IntegerField(default=0)
    customer = models.ForeignKey(Customer, models.CASCADE, null=True)
    labels = models.ManyToManyField(Label)

    def __str__(self) -> str:
        return f"{self.number} with a margin of {self.margin}"


class Hours(models.Model):
    customer = models.ForeignKey(Customer, models.CASCADE)
    day = models.CharField(max_length=10)
    opens = models.TimeField(null=True)

    def __str__(self) -> str:
        return self.day


class RushOrder(Order):
    class Meta:
        proxy = True


def own_orders(ctx: Any) -> models.QuerySet[Order]:
    """Each user is a tenant."""
    return Order.objects.filter(tenant=ctx.user.username)
